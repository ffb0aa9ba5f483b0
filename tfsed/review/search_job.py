"""A similarity search over a review's archive, in a background thread."""

import threading
from pathlib import Path

import numpy as np

from tfsed.errors import TfsedError
from tfsed.events import Event, get_label_key
from tfsed.review.decisions import TIME_DECIMALS, Verdict
from tfsed.review.ranking import Match, Span
from tfsed.review.session import ReviewSession
from tfsed.review.similarity import SimilaritySearch

MATCH_COUNT = 50


class SearchJob:
    """Starts a search whose matches become items of the review, with the class `label`.

    Events that are already decided for that class are left out. A match that overlaps an undecided detection
    of the class is that detection, so that no sound is listed twice.

    Args:
        session: The review.
        search: The model and cache to search with.
        example: From `SimilaritySearch.embed_example`.
        label: The class that the example belongs to.
        origin: The example's recording and span, if it is in the archive.
    """

    def __init__(
        self,
        session: ReviewSession,
        search: SimilaritySearch,
        example: np.ndarray,
        label: str,
        origin: tuple[Path, Span] | None = None,
    ) -> None:
        self.label = label
        self.recording_count = len(session.archive.recordings)
        self.finished_count = 0
        self.indices: np.ndarray | None = None  # The result, most similar first.
        self.error: str | None = None
        self._session = session
        self._origin = origin
        self._is_canceled = False
        threading.Thread(target=self._run, args=(search, example), daemon=True).start()

    def cancel(self) -> None:
        """Stop after the current recording. The embeddings so far stay cached."""
        self._is_canceled = True

    def _run(self, search: SimilaritySearch, example: np.ndarray) -> None:
        try:
            matches = search.find_matches(
                example,
                [recording.path for recording in self._session.archive.recordings],
                count=MATCH_COUNT,
                get_excluded_spans=self._get_excluded_spans,
                on_recording=self._count_recording,
            )
            indices = self._session.add_search_results(
                [(item.path, self._to_event(item)) for item in matches]
            )
            self.indices = np.array(list(dict.fromkeys(indices)), int)
        except (TfsedError, OSError) as error:
            self.error = str(error)
        except Exception:
            self.error = "the search failed; see the terminal"
            raise

    def _count_recording(self) -> None:
        if self._is_canceled:
            raise TfsedError("the search was canceled")
        self.finished_count += 1

    def _has_label(self, label: str) -> bool:
        return get_label_key(label) == get_label_key(self.label)

    def _get_excluded_spans(self, path: Path) -> list[Span]:
        spans = [self._origin[1]] if self._origin and self._origin[0] == path else []
        for event, answer in self._session.get_events(path).values():
            if not answer:
                continue
            is_relabeled_as_class = answer.verdict is Verdict.RELABELED and self._has_label(answer.label)
            if is_relabeled_as_class or self._has_label(event.label):
                spans.append((answer.onset, answer.offset))
        return spans

    def _to_event(self, match: Match) -> Event:
        for event, _ in self._session.get_events(match.path).values():
            if self._has_label(event.label) and event.onset < match.offset and match.onset < event.offset:
                return event
        onset = round(match.onset, TIME_DECIMALS)
        return Event(self.label, onset, round(match.offset, TIME_DECIMALS), max(match.similarity, 0.0))
