from importlib.util import find_spec

import numpy
from fastapi import FastAPI
from pydantic import BaseModel, EmailStr

app = FastAPI()


class Sample(BaseModel):
    owner: EmailStr
    values: list[float]


@app.post("/")
def summarize(sample: Sample) -> dict[str, object]:
    return {"owner": sample.owner, "mean": float(numpy.mean(sample.values)), "hasPytest": find_spec("pytest") is not None}
