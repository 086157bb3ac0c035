"""`analyse`: its checks, its conclusions, its figures and its page (docs/report.md)."""
