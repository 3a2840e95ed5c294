"""The published methods: RegORL with ADACT-H, ADACT-H-A or the language test."""
