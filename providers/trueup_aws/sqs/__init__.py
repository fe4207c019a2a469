"""SQS queues and their policies."""

from trueup_aws.sqs.policies import QueuePolicy, QueueRedrivePolicy
from trueup_aws.sqs.queue import Queue

KINDS = [Queue(), QueuePolicy(), QueueRedrivePolicy()]
