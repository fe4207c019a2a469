"""Pub/Sub."""

from trueup_gcp.pubsub.subscription import Subscription
from trueup_gcp.pubsub.topic import Topic

KINDS = (Topic(), Subscription())
