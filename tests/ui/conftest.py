import contextlib

import pytest

from tests.support import InProcess
from tests.ui.browser import INSTALLED, Person, chromium
from tests.web.served import serving


@pytest.fixture
def machine_class():
    return InProcess


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens a machine's page. The keywords are those of a browser's context."""
    people = []

    def open_page(machine, **options):
        served = stack.enter_context(serving(machine, INSTALLED))
        people.append(Person(stack.enter_context(browser.new_context(**options)).new_page(), served))
        return people[-1]

    with contextlib.ExitStack() as stack:
        yield open_page
    assert [mishap for person in people for mishap in person.mishaps] == []
