"""The ETSI GS QKD 014 load: each key reaches its slave unchanged, once, and is never made again."""

from typing import ClassVar

from etsi import Application

from .oracle import Refused, Violation


class Keys:
    PERIOD_S = 2
    MIX: ClassVar = {"deliver_keys": 1}

    def __init__(self, rig, master, slave, seen):
        self._master, self._slave = Application(rig.kme(master)), Application(rig.kme(slave))
        self._seen, self._waiting, self._may_be_gone = seen, [], False

    def deliver_keys(self):
        if not self._waiting:
            self._make()
        # A node that dies while it answers may lose the keys that were asked for.
        may_be_gone, self._may_be_gone = self._may_be_gone, True
        try:
            status, answer = self._fetch(self._waiting)
        except (Refused, ConnectionRefusedError):
            self._may_be_gone = may_be_gone
            raise
        keys, self._waiting, self._may_be_gone = self._waiting, [], False
        if status == 400 and may_be_gone:
            raise Refused(answer)
        if status != 200 or _by_id(answer["keys"]) != _by_id(keys):
            raise Violation(f"{self._slave.id} did not get {[*_by_id(keys)]}: {status} {answer}")
        if self._fetch(keys)[0] != 400:
            raise Violation(f"{self._slave.id} got {[*_by_id(keys)]} twice")

    def close(self):
        self._master.connection.close()
        self._slave.connection.close()

    def _make(self):
        answer = _call(self._master, f"{self._slave.id}/enc_keys", {"number": 4})
        if answer[0] != 200:
            raise Violation(f"{self._master.id} asked for keys, and got {answer}")
        self._waiting = answer[1]["keys"]
        for key in self._waiting:
            if any(
                self._seen.setdefault(key[field], key) is not key for field in ("key_ID", "key")
            ):
                raise Violation(f"the key {key['key_ID']} was made twice")

    def _fetch(self, keys):
        request = {"key_IDs": [{"key_ID": key["key_ID"]} for key in keys]}
        return _call(self._slave, f"{self._master.id}/dec_keys", request)


def _call(application, path, request):
    try:
        status, answer = application.call("POST", f"keys/{path}", request)
    except Exception:
        application.connection.close()  # So that the next call connects anew.
        raise
    if status == 503:
        raise Refused(answer)
    return status, answer


def _by_id(keys):
    return {key["key_ID"]: key["key"] for key in keys}
