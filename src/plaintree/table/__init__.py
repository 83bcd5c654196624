"""Frames and arrays in, encoded columns out: the only place that knows pandas from Polars."""
