"""Starts moto on loopback, running state machines for real against the Lambda service at the second port."""
import copy
import functools
import logging
import sys
import threading

import boto3
from botocore.config import Config
from moto.core.config import default_user_config
from moto.core.exceptions import JsonRESTError
from moto.glue.responses import GlueResponse
from moto.server import main
from moto.stepfunctions.models import StateMachine
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils

port, lambda_port = sys.argv[1:]


@functools.cache
def lambda_client():
    config = Config(retries={"total_max_attempts": 1}, read_timeout=900, max_pool_connections=50)
    address = f"http://127.0.0.1:{lambda_port}"
    keys = {"aws_access_key_id": "WorkflowRole", "aws_secret_access_key": "testing"}
    return boto3.client("lambda", "us-east-1", endpoint_url=address, config=config, **keys)


def update_table_if_unchanged(self, update=GlueResponse.update_table, turn=threading.Lock()):
    """Glue refuses an update whose VersionId is out of date, and moto doesn't look at it."""
    asked = self.parameters
    with turn:
        table = self.glue_backend.get_table(asked["DatabaseName"], asked["TableInput"]["Name"])
        if asked.get("VersionId") not in (None, table.as_dict()["VersionId"]):
            raise JsonRESTError("ConcurrentModificationException", "The table has been updated")
        return update(self)


GlueResponse.update_table = update_table_if_unchanged
default_user_config["stepfunctions"] = {"execute_state_machine": True}
# A deep copy would take in the locks of earlier executions, which can't be copied.
StateMachine.__deepcopy__ = lambda machine, _: copy.copy(machine)
lambda_eval_utils.boto_client_for = lambda **_: lambda_client()
logging.getLogger("werkzeug").setLevel(logging.ERROR)
main(["-H", "127.0.0.1", "-p", port])
