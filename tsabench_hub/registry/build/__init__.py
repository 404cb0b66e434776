"""Builds a version: the plan, its shards, and the folder made from them."""
