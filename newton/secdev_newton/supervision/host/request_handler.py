"""The handlers of supervision requests from the sandbox.

The client acknowledges each `ChannelResponse` on the same connection. Replies are marked as read
only after that, so none is lost if the client is killed.
"""

import select
import threading

import msgspec

from secdev.common.rpc import Channel, Message
from secdev.plugins import Request
from secdev.protocol.agents.requests import NotifyUserRequest
from secdev.sandbox.project import Project
from secdev_newton.supervision.host import questions, replies, reports, submission
from secdev_newton.supervision.host.database import open_transaction
from secdev_newton.supervision.host.delivery_worker import DeliveryWorker
from secdev_newton.supervision.host.route import find_contract_error, find_route
from secdev_newton.supervision.host.status import get_last_error
from secdev_newton.supervision.models import (
    ChannelResponse,
    PostReportRequest,
    QuestionAcceptedResponse,
    QuestionStatus,
    ReadRepliesRequest,
    ReportStatus,
)

SYNC_TIMEOUT_SECONDS = 10.0  # how long a request waits for Mattermost; its report stays queued
_ACKNOWLEDGEMENT_TIMEOUT_SECONDS = 60


class ReportRequestHandler:
    def __init__(self, project: Project, stopping: threading.Event) -> None:
        self._project = project
        self._stopping = stopping
        self._submission_lock = threading.Lock()  # keeps one report's files in memory at a time
        self.worker = DeliveryWorker(project, stopping)

    def handle_read(self, request: Request) -> Message:
        agent = self._authorize_agent(request.decode_as(ReadRepliesRequest).agent)
        with self.worker.suppress_notifications(agent):
            is_synced = self.worker.request_cycle(SYNC_TIMEOUT_SECONDS)
            self._send_response(request.channel, agent, is_synced=is_synced)
        return {}

    def handle_post(self, request: Request) -> Message:
        post_request, channel = request.decode_as(PostReportRequest), request.channel
        agent = self._authorize_agent(post_request.agent)
        question = submission.parse_question(post_request)
        with self.worker.suppress_notifications(agent):
            is_synced = self.worker.request_cycle(SYNC_TIMEOUT_SECONDS)
            with self._submission_lock:
                report_number = self._store_report(
                    submission.parse_report(post_request, channel, question), question
                )
            if report_number:
                is_synced = self.worker.request_cycle(SYNC_TIMEOUT_SECONDS if is_synced else 0)
            if report_number and question:
                accepted = QuestionAcceptedResponse(self._get_report_status(report_number))
                channel.send(msgspec.to_builtins(accepted))
                if not self._wait_for_answer(channel, agent, report_number):
                    return {}
                is_synced = True
            include_unread = bool(question or not report_number)
            self._send_response(
                channel, agent, report_number, is_synced=is_synced, include_unread=include_unread
            )
        return {}

    def handle_alert(self, request: Request) -> Message:
        alert = submission.parse_alert(request.decode_as(NotifyUserRequest))
        with open_transaction(self._project) as database:
            if is_accepted := reports.is_alert_allowed(database, alert):
                reports.add_report(database, self._project, find_route(self._project), alert)
        if is_accepted:
            self.worker.request_cycle()
        return {"accepted": is_accepted}

    def _authorize_agent(self, name: str) -> str:
        if error := find_contract_error(self._project):
            raise error
        return submission.validate_agent_name(name)

    def _store_report(self, report: reports.NewReport, question: questions.Question | None) -> int:
        """Return the report's number, or 0 if the agent must read replies or outcomes first."""
        agent = report.agent
        with open_transaction(self._project) as database:
            replies.mark_read(database, agent, 0)
            if duplicate_number := (
                questions.find_duplicate(database, agent, question)
                if question
                else reports.find_unacknowledged(database, report)
            ):
                return duplicate_number
            if replies.list_unread(database, agent).replies or _list_resolved_numbers(
                questions.list_unacknowledged(database, agent)
            ):
                return 0
            reports.check_limits(database)
            if question:
                questions.check_limits(database)
            number = reports.add_report(database, self._project, find_route(self._project), report)
            if question:
                questions.add_question(database, number, agent, question)
            return number

    def _wait_for_answer(self, channel: Channel, agent: str, report_number: int) -> bool:
        """Wait until the question is resolved or another reply for `agent` arrives.

        Return False if the client disconnects or the daemon stops first.
        """
        client_poller = select.poll()
        client_poller.register(channel.socket, select.POLLIN)
        while True:
            cycle_count = self.worker.finished_cycle_count
            with open_transaction(self._project) as database:
                if report_number not in (row["report"] for row in questions.list_open(database)):
                    return True
                batch, cursor = replies.list_unread(database, agent)
                while batch and all(reply.addressee not in (None, agent) for reply in batch):
                    batch, cursor = replies.list_unread(database, agent, cursor=cursor)
            if batch:
                return True
            while not self.worker.wait_for_cycle(cycle_count, timeout=1):
                if client_poller.poll(0) or self._stopping.is_set():
                    return False
            if client_poller.poll(0):
                return False

    def _get_report_status(self, number: int) -> ReportStatus:
        with open_transaction(self._project) as database:
            report = reports.get_report(database, number)
        assert report
        destination = find_route(self._project).destination
        return ReportStatus(number, report["state"], report["remark"], destination)

    def _send_response(
        self,
        channel: Channel,
        agent: str,
        report_number: int = 0,
        *,
        is_synced: bool,
        include_unread: bool = True,
    ) -> None:
        route = find_route(self._project)
        with open_transaction(self._project) as database:
            batch, cursor = replies.list_unread(database, agent) if include_unread else ([], 0)
            statuses = questions.list_unacknowledged(database, agent) if include_unread else []
            has_more_replies = include_unread and bool(
                replies.list_unread(database, agent, cursor=cursor).replies
            )
            error = get_last_error(database, route) or ("" if is_synced else "Mattermost is slow.")
        report = self._get_report_status(report_number) if report_number else None
        response = ChannelResponse(batch, has_more_replies, statuses, error, report)
        try:
            channel.send(msgspec.to_builtins(response))
            channel.receive(_ACKNOWLEDGEMENT_TIMEOUT_SECONDS)
        except OSError:
            return
        with open_transaction(self._project) as database:
            replies.mark_read(database, agent, cursor)
            questions.mark_acknowledged(database, _list_resolved_numbers(statuses))
            reports.mark_acknowledged(database, report_number)


def _list_resolved_numbers(statuses: list[QuestionStatus]) -> list[int]:
    return [question.number for question in statuses if question.state != "open"]
