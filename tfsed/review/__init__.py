"""Reviewing detections in a browser, using the decisions, and searching for similar sounds.

The names here need no extra. `session`, `server` and `similarity` need the `review` extra.
"""

from tfsed.review.results import (
    ReviewedEvent,
    ReviewedEvents,
    apply_decisions,
    read_reviewed_events,
    write_raven_tables,
)

__all__ = ["ReviewedEvent", "ReviewedEvents", "apply_decisions", "read_reviewed_events", "write_raven_tables"]
