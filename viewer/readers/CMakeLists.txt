heapscope_part(readers heapscope_snapshot absl::node_hash_map)
