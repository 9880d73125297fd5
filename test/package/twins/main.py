# The same app as main.cjs.
from cdk8s import App, Chart, Duration, Size
from cdk8s_plus_27 import Secret
from cdk8s_fn.constructs import (
    Auth, Broker, Cluster, Code, Eventing, Filter, Function, JobFunction, Runtime, Scaling, Source, Trigger, Workflow,
)

app = App()
Cluster.configure(app, eventing=Eventing.jet_stream())
chart = Chart(app, "shop", namespace="shop")
python = Runtime.PYTHON_3_13
inline = Code.from_inline("def handler(event, context): return 1")
typed = Function(chart, "typed", code=Code.from_asset("functions/typed.ts"), runtime=Runtime.NODE_24)
plain = Function(chart, "plain", code=Code.from_inline("exports.handler = () => 1;"), runtime=Runtime.NODE_24)
hello = Function(
    chart, "hello", code=Code.from_asset("functions/hello.py"), runtime=python, env={"MODE": "kind"},
    timeout=Duration.seconds(5), resources={"memory": {"limit": Size.mebibytes(200)}}, scaling=Scaling.on_demand(),
)
job = JobFunction(chart, "report", code=inline, runtime=python)
review = Workflow(chart, "review", code=inline, runtime=python)
orders = Broker(chart, "orders")
orders.grant_publish(typed)
plain.grant_invoke(review)
auth = Auth.api_key(Secret.from_secret_name(chart, "keys", "keys"))
tls = Secret.from_secret_name(chart, "tls", "tls")
Trigger(chart, "web", source=Source.http(host="shop.example.com", auth=auth, tls_secret=tls), target=typed)
Trigger(chart, "placed", source=Source.broker(orders, filter=Filter.type("placed")), target=hello)
Trigger(chart, "nightly", source=Source.schedule("0 3 * * *"), target=job)
app.synth()
