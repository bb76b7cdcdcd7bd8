"""A FastAPI application, which knows nothing of the gateway. It prints its URL."""

import socket
from typing import Annotated, Literal

import uvicorn
from fastapi import Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field


def check_key(key: Annotated[str, Depends(APIKeyHeader(name="X-Api-Key"))]) -> None:
    if key != "the-shops-key":
        raise HTTPException(401)


app = FastAPI(dependencies=[Depends(check_key)])


class Line(BaseModel):
    item: str
    parts: list["Line"] = []


class Order(BaseModel):
    id: str
    state: Literal["paid", "refunded"] = "paid"
    lines: list[Line] = []
    refunded: float = 0


class Refund(BaseModel):
    amount: float = Field(gt=0)
    reason: str | None = None


orders = {"a 1?": Order(id="a 1?", lines=[Line(item="desk", parts=[Line(item="leg")])])}


@app.get("/orders", operation_id="list_orders")
def list_orders(state: Annotated[list[str] | None, Query()] = None) -> list[Order]:
    return [order for order in orders.values() if not state or order.state in state]


@app.get("/orders/{id}", operation_id="get_order")
def get_order(id: str) -> Order:
    if id not in orders:
        raise HTTPException(404, "no such order")
    return orders[id]


@app.post("/orders/{id}/refunds", operation_id="refund", status_code=201)
def refund(id: str, refund: Refund) -> Order:
    order = get_order(id)
    order.state = "refunded"
    order.refunded += refund.amount
    return order


@app.delete("/orders/{id}", operation_id="delete_order", status_code=204)
def delete_order(id: str) -> None:
    del orders[id]


@app.post("/notes", operation_id="add_note")
def add_note(
    text: Annotated[str, Form()],
    tags: Annotated[list[str], Form()],
    if_match: Annotated[str, Header()],
) -> list[str]:
    return [text, *tags, if_match]


@app.post("/files", operation_id="upload")
def upload(file: UploadFile, pages: Annotated[int, Form()]) -> str:
    return f"{pages}: {file.file.read().decode()}"


@app.post("/imports", operation_id="import_order", response_model=Order)
def import_order() -> JSONResponse:
    """Breaks its own schema, as real APIs do."""
    return JSONResponse({"id": 7, "state": "imported"})


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
