"""The daemon's service for `research-calibrate`. The label store is imported on first use."""

import json
import os
import threading
from collections.abc import Callable, Mapping

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError, ValidationError
from secdev.common.rpc import Message
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev_newton.calibration import models
lazy from secdev_newton.calibration.cases import MAX_CORPUS_BYTES, Corpus
lazy from secdev_newton.calibration.host.label_store import LabelStore, list_trial_statuses


class CalibrationService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._seal_lock = threading.Lock()  # one corpus in memory at a time

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        handlers: dict[str, RequestHandler] = {
            models.ListTrialsRequest.operation: self._handle_list,
            models.SealRequest.operation: self._handle_seal,
        }

        def add_handler[R: models.TrialRequest](
            schema: type[R], call_store: Callable[[LabelStore, R], Message | msgspec.Struct | None]
        ) -> None:
            def handle_request(request: Request) -> Message | msgspec.Struct:
                fields = request.decode_as(schema)
                store = LabelStore(self.context.project, fields.name)
                return call_store(store, fields) or {}

            handlers[schema.operation] = handle_request

        add_handler(models.FreezeRequest, lambda store, r: store.freeze_trial(r.commit, r.arms))
        add_handler(models.TrialStatusRequest, lambda store, _: store.get_status())
        add_handler(models.ListReviewsRequest, lambda store, r: store.list_reviews(r.arm))
        add_handler(models.StartReviewRequest, lambda store, r: store.start_review(r.arm, r.case))
        add_handler(
            models.RecordVerdictRequest,
            lambda store, r: store.record_verdict(r.arm, r.case, r.verdict),
        )
        add_handler(models.OpenTrialRequest, lambda store, r: store.open_trial(give_up=r.give_up))
        add_handler(models.AbandonTrialRequest, lambda store, _: store.abandon_trial())
        add_handler(models.ReleaseCaseRequest, lambda store, r: store.release_case(r.case))
        return handlers

    def _handle_list(self, _: Request) -> Message:
        trials = [
            {
                "name": status.name,
                "stage": status.stage,
                "verdicts": status.verdict_counts,
                "cases": len(status.seal.cases),
            }
            for status in list_trial_statuses(self.context.project)
        ]
        return {"trials": trials}

    def _handle_seal(self, request: Request) -> models.TrialStatus:
        descriptors = request.channel.take_descriptors()
        try:
            fields = request.decode_as(models.SealRequest)
            exposure: models.Exposure = "kept" if fields.is_kept else "withdrawn"
            with self._seal_lock:
                content = safe_path.read_descriptor(descriptors[0], MAX_CORPUS_BYTES + 4 * 1024**2)
                # A parsed list or mapping takes about twenty times the memory of its brackets.
                if content.count(b"[") + content.count(b"{") > 10**6:
                    raise SecdevError("The corpus has over a million brackets.", "Split it.")
                corpus = msgspec.convert(json.loads(content), Corpus)
                return LabelStore(self.context.project, fields.name).seal_corpus(corpus, exposure)
        except ValueError, IndexError, RecursionError, msgspec.ValidationError:
            raise ValidationError("The request holds no valid corpus.") from None
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
