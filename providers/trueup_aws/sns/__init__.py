"""SNS topics, their policies and their subscriptions."""

from trueup_aws.sns.policy import TopicPolicy
from trueup_aws.sns.subscription import TopicSubscription
from trueup_aws.sns.topic import Topic

KINDS = [Topic(), TopicPolicy(), TopicSubscription()]
