"""Serves all-MiniLM-L6-v2 as OpenAI's embeddings API does: `embeddings.py PORT`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# What the model's authors cut its input to.
TOKENS = 256


class Model:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(TOKENS)
        self.tokenizer = tokenizer.compile()
        options = SessionOptions()
        options.intra_op_num_threads = 1
        weights = hf_hub_download(REPOSITORY, "onnx/model.onnx")
        self.session = InferenceSession(weights, options)

    def embed(self, text: str) -> list[float]:
        """The mean of the tokens' vectors."""
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        [[vectors]] = self.session.run(None, inputs)
        return [float(number) for number in vectors.mean(axis=0)]


class Handler(BaseHTTPRequestHandler):
    model = Model()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = [
            {"object": "embedding", "index": index, "embedding": self.model.embed(text)}
            for index, text in enumerate(request["input"])
        ]
        body = json.dumps({"object": "list", "data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
