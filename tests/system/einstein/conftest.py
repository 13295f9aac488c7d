from tests.support.jobs import jobs, make_jobs
from tests.testbed.fixtures import account, accounting_testbed, make_workspace, testbed

__all__ = ["account", "accounting_testbed", "jobs", "make_jobs", "make_workspace", "testbed"]
