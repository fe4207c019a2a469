"""DynamoDB tables."""

from trueup_aws.dynamodb.table import Table

KINDS = [Table()]
