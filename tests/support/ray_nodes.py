"""Start a Ray node for each line of input, which gives its variables. The first is the head.

`ray start` cannot keep a second node on loopback, and Ray's own test cluster can.
"""

import json
import sys
from unittest.mock import patch

from ray._private.node import Node
from ray.cluster_utils import Cluster

# Even with the dashboard and statistics off, that server asks clouds' metadata addresses where it runs.
with patch.object(Node, "start_api_server"):
    cluster = Cluster()
    for line in sys.stdin:
        with patch.dict("os.environ", json.loads(line)):
            node = cluster.add_node(node_ip_address="127.0.0.1", no_monitor=True, include_log_monitor=False)
        print("node", cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)
