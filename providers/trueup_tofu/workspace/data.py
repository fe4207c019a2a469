"""Which of a module's objects are a database, a table, a disk, a key or a secret, going by their type."""

import re

_STORES = (
    "db|database|sql|rds|docdb|docdbelastic|neptune|redshift|redshiftserverless|memorydb|elasticache|dsql"
    "|opensearch|elasticsearch|alloydb|spanner|bigtable|filestore|redis|cosmosdb|mysql|postgresql|mssql"
)
_DATA = re.compile(
    r"_(database|(?<!route_)table|keyspace|dataset|disk|volume|file_system|key|secret|vault)$"
    rf"|_({_STORES})_(\w+_)?(instance|cluster|server|account|domain|namespace|cache|replication_group)$"
)


def holds_data(type_: str) -> bool:
    return bool(_DATA.search(type_))
