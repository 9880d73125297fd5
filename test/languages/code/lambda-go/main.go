package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
)

func api(ctx context.Context, request events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
	switch request.Body {
	case "panic":
		panic("out of tea")
	case "error":
		return events.APIGatewayV2HTTPResponse{}, errors.New("no milk")
	}
	call, _ := lambdacontext.FromContext(ctx)
	deadline, _ := ctx.Deadline()
	body, err := json.Marshal(map[string]any{
		"sku":         request.PathParameters["sku"],
		"name":        lambdacontext.FunctionName,
		"isSameCall":  call.AwsRequestID == request.RequestContext.RequestID,
		"secondsLeft": time.Until(deadline).Seconds(),
	})
	headers := map[string]string{"content-type": "application/json"}
	return events.APIGatewayV2HTTPResponse{StatusCode: 201, Headers: headers, Body: string(body)}, err
}

func queue(event events.SQSEvent) (response events.SQSEventResponse, _ error) {
	for _, record := range event.Records {
		if record.Body == `"bad"` {
			failure := events.SQSBatchItemFailure{ItemIdentifier: record.MessageId}
			response.BatchItemFailures = append(response.BatchItemFailures, failure)
		}
	}
	return
}

func main() {
	if os.Getenv("KIND") == "queue" {
		lambda.Start(queue)
	}
	lambda.Start(api)
}
