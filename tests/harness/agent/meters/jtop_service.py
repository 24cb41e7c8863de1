"""A stand-in for jtop.service: `jtop_service.py SOCKET FILE` serves the JSON in FILE, and stalls once it is gone."""

import json
import sys
import threading
import time
from multiprocessing.managers import SyncManager
from pathlib import Path

import jtop


class Queue:
    def put(self, message):
        pass

    def empty(self):
        return False

    def get(self, timeout=None):
        board = {"hardware": {}}
        init = {"version": jtop.__version__, "interval": 0.6, "board": board, "memory": "", "fan": {}, "jc": False}
        return {"init": init}


class Service(SyncManager):
    pass


if __name__ == "__main__":
    data, event, source = {"gpu": {}, "mem": {}, "fan": {}}, threading.Event(), Path(sys.argv[2])
    Service.register("get_queue", Queue)
    Service.register("sync_data", lambda: data)
    Service.register("sync_event", lambda: event)
    server = Service(sys.argv[1], jtop.core.common.get_key().encode()).get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    data["power"] = json.loads(source.read_text())
    print("ready", flush=True)
    while True:
        if source.exists():
            event.set()
        time.sleep(0.05)
