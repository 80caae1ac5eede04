"""The Python apps of the benchmark, as WSGI callables."""

import hashlib
import http.client
import os
import random
import threading
import time

local = threading.local()


def answer(start_response):
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def on_get(work):
    """Makes an app of work, which readiness probes do not run."""

    def app(environ, start_response):
        if environ["REQUEST_METHOD"] == "GET":
            work()
        return answer(start_response)

    return app


@on_get
def waits():
    """Waits for 100 ms, as on a remote service."""
    time.sleep(0.1)


@on_get
def queries():
    """Asks the model database, which all workers share."""
    database = http.client.HTTPConnection(os.environ["DATABASE"])
    database.request("GET", "/")
    database.getresponse().read()
    database.close()


@on_get
def hashes():
    """Uses 20 ms of CPU time. Hashing lets other threads run."""
    until = time.thread_time() + 0.02
    while time.thread_time() < until:
        hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 500)


@on_get
def transfers():
    """Moves money between two of 20 accounts, and tries again after a conflict."""
    import psycopg2.errors  # only this app needs it

    if not hasattr(local, "database"):
        local.database = psycopg2.connect(host="127.0.0.1", port=os.environ["DATABASE"], user="bench", dbname="postgres")
        local.database.set_session(isolation_level="REPEATABLE READ")
    accounts = sorted(random.sample(range(20), 2))
    while True:
        try:
            with local.database, local.database.cursor() as cursor:
                for account, amount in zip(accounts, (-1, 1)):
                    cursor.execute("UPDATE accounts SET balance = balance + %s WHERE id = %s", (amount, account))
                    time.sleep(0.01)
            return
        except psycopg2.errors.SerializationFailure:
            continue
