"""A cloud whose replies the test writes, for what no emulator does. botocore checks both directions."""

from functools import cache, partial

import botocore.session
from botocore import xform_name
from botocore.validate import ParamValidator, validate_parameters

from tests.providers.aws.driver import Driver
from tests.support.aws import ACCOUNT


@cache
def operations(service):
    model = botocore.session.get_session().get_service_model(service)
    return {xform_name(name): model.operation_model(name) for name in model.operation_names}


class Scripted:
    """Keywords name operations. A reply may be a function of the parameters."""

    account, partition = ACCOUNT, "aws"

    def __init__(self, **replies):
        self.replies = replies
        self.writes = []
        self.driver = partial(Driver, self)

    def client(self, service, region=""):
        self._operations = operations(service)
        return self

    def call(self, operation, /, **parameters):
        model = self._operations[operation]
        parameters.pop("PaginationConfig", None)
        validate_parameters(parameters, model.input_shape)
        if not operation.startswith(("describe_", "list_")):
            self.writes.append((operation, parameters))
        reply = self.replies.get(operation, {})
        reply = reply(**parameters) if callable(reply) else reply
        if reply:
            report = ParamValidator().validate(reply, model.output_shape)
            assert not report.has_errors(), report.generate_report()
        return reply

    def find(self, operation, absent, /, **parameters):
        return self.call(operation, **parameters)

    def collect(self, operation, key, /, **parameters):
        return self.call(operation, **parameters).get(key, [])
