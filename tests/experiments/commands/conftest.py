from tests.analysis.conftest import browser, check_page, open_page

__all__ = ["browser", "check_page", "open_page"]
