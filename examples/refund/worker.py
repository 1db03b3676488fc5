#!/usr/bin/env python3
"""Performs the refund agent's commands, and answers its `think`: worker.py URL [TOKEN_FILE]"""
import json
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

URL = sys.argv[1] + "/_/commands/"
AUTH = {"Authorization": "Bearer " + Path(name).read_text().strip() for name in sys.argv[2:]}
# Stand-ins for the shop, the payment provider, a pager and a language model.
OUTCOMES = {"Refund.fetch_order": "Refundable", "Refund.pay": "Paid",
            "Refund.notify_operator": None, "think": "draft-1"}


def post(path: str, **body: Any) -> Any:
    with urlopen(Request(URL + path, json.dumps(body).encode(), AUTH), timeout=60) as answer:
        return json.load(answer)


while True:
    try:
        for job in post("pull", names=list(OUTCOMES), most=10, wait_ms=30_000)["commands"]:
            # The program was verified on the promise that no payment is made this late.
            if job["name"] == "Refund.pay" and time.time() - job["created_ms"] / 1000 > 3600:
                post(job["id"] + "/fail", lease=job["lease"], error="more than an hour old")
                continue
            # A job may come twice, so a real effect needs an idempotency key, such as its id.
            print(job["id"], job["name"], job["arguments"], flush=True)
            post(job["id"] + "/outcome", lease=job["lease"], outcome=OUTCOMES[job["name"]])
    except OSError as error:  # What was not reported comes again when its lease expires.
        print(error, file=sys.stderr)
        time.sleep(1)
