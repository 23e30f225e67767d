from ansible_collections.gpufleet.stack.plugins.plugin_utils.report import blank_entry, table


def failed(message):
    return {**blank_entry(), "status": "failed", "problems": [{"message": message}]}


def test_equal_hosts_share_a_line_and_problems_come_first():
    good = {**blank_entry(), "status": "verified", "verified_at": "2020-01-01T00:00:00+00:00"}
    lines = table({**{f"gpu{n}": good for n in range(1000)}, "zulu": failed("It broke.")}).splitlines()
    assert [line.split("  ")[0] for line in lines] == [
        "hosts",
        "zulu",
        "gpu0, gpu1 +998",
        "",
        "1000 verified, 1 failed",
    ]


def test_text_from_a_host_cannot_steer_the_terminal():
    assert table({"a": failed("one\n\x1b[2Jtwo")}).splitlines()[1].endswith("one [2Jtwo")
