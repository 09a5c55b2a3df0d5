"""Makes the address in the page at which a check's evidence is seen."""

from urllib.parse import quote

from icereport.report.words.sentence import feature_link, pair_link
from icereport.results.audit import Audit
from icereport.results.checks import CheckResult


def check_link(audit: Audit, check: CheckResult) -> tuple[str, str] | None:
    """The address and the link's text. None if the check is about nothing that is drawn."""
    for result in audit.outputs:
        if result.output.label == check.output:
            break
    else:
        return None
    output = ""
    if len(audit.outputs) > 1:
        output = f"&output={quote(str(check.output), safe='')}"

    for pair in result.pairs:
        if set(pair.names) == {check.feature, check.partner}:
            return pair_link(*pair.names) + output, "See the pair"
    if check.feature is None or check.feature not in result.with_curves:
        return None
    address = feature_link(check.feature) + output
    if check.row is None or check.status == "passed":
        return address, "See the curves"
    return f"{address}&row={check.row}", "See the worst row"
