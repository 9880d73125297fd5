import os
from decimal import Decimal

from aws_lambda_powertools import Logger
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.parser import models, parse
from mangum import Mangum
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

logger = Logger(service="shop")
resolver = APIGatewayHttpResolver()
processor = BatchProcessor(event_type=EventType.SQS)


@resolver.get("/items/<sku>")
def item(sku):
    logger.warning("Looked up")
    return {"sku": sku, "price": Decimal("4.5")}


@logger.inject_lambda_context
def lambda_handler(event, context):
    return resolver.resolve(event, context)


def book(record):
    if record.body == '"bad"':
        raise ValueError("bad")


def batch(event, context):
    return process_partial_response(event=event, record_handler=book, processor=processor, context=context)


def schemas(event, context):
    parse(event=event, model=getattr(models, os.environ["SCHEMA"]))
    print("Accepted")
    return {"statusCode": 204} if "requestContext" in event else None


async def echo(request):
    body = await request.body()
    return JSONResponse({"sku": request.path_params["sku"], "tags": request.query_params.getlist("tag"), "hex": body.hex()})


asgi = Mangum(Starlette(routes=[Route("/items/{sku}", echo, methods=["POST"])]), lifespan="off")
