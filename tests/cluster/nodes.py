"""Run two Ray nodes, with one core each, until standard input closes: nodes.py CLIENT_PORT"""

import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster, node = Cluster(), {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1"}
    cluster.add_node(**node, include_dashboard=False, ray_client_server_port=int(sys.argv[1]))
    cluster.add_node(**node)
    print("ready", flush=True)
    sys.stdin.read()
    cluster.shutdown()
