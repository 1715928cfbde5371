"""Kerberos, NTLM, SMB and RPC in real captures, against Zeek's logs."""

from collections import Counter

from tests.protocols.test_handshakes_and_zeek import logged

NO_REFUSALS = ("KDC_ERR_PREAUTH_REQUIRED", "KRB_ERR_RESPONSE_TOO_BIG")


def test_requests_for_tickets_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "kerberos"):
        # Zeek also logs a ticket that is shown to a server, which names no user. It leaves out
        # requests for pre-authentication, and calls every ticket a success.
        expected = Counter(
            (int(it["id.orig_p"]), it["request_type"], it["service"], it["success"] == "F")
            for it in rows
            if it["request_type"] != "AP"
        )
        assert expected == Counter(
            (it["src_port"], it["method"], it["service"], it["success"] is False)
            for it in found["logins"]
            if it["reason"] not in NO_REFUSALS
        )


def test_ntlm_names_the_server_that_zeek_logs(shared):
    for (row,), found in logged(shared, "ntlm"):
        # The capture lacks the opening, and Zeek takes the end that answers for the client.
        expected = (row["server_nb_computer_name"], row["id.orig_h"], None)
        assert found.values("logins", "service", "dst_ip", "success") == [expected]


def test_calls_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "dce_rpc"):
        expected = [(it["endpoint"], it["operation"]) for it in rows]
        assert found.values("smb", "interface", "operation") == expected


def test_shares_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "smb_mapping"):
        expected = [(it["path"].replace("\\\\", "\\"), it["share_type"].lower()) for it in rows]
        assert found.values("smb", "share", "share_type") == expected


def test_files_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "smb_files"):
        # Zeek logs folders and repeats itself, and has no refused open. One log has opens only.
        expected = {
            (it["action"].removeprefix("SMB::FILE_").lower(), it["name"].replace("\\\\", "\\"))
            for it in rows
            if it["name"] not in ("<share_root>", "Test")
        }
        actions = {action for action, _ in expected}
        assert expected == {
            (it["action"], it["path"])
            for it in found["smb"]
            if it["status"] == "SUCCESS" and it["action"] in actions
        }
