//! Reading and writing Parquet and CSV tables for Simbraid.
