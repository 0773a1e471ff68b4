"""Whether a file belongs to the user who runs this process."""

import os
import sys
from pathlib import Path


def is_owned_by_user(path: Path) -> bool:
    """If the path is a link, the user must own both the link and the file."""
    if sys.platform == "win32":
        return all(map(_is_owned_on_windows, {path, path.resolve()}))
    return {path.stat().st_uid, path.lstat().st_uid} == {os.geteuid()}


def _is_owned_on_windows(path: Path) -> bool:
    """There, `st_uid` is always 0. A file made from an elevated shell belongs to Administrators."""
    import win32api
    import win32security as security

    try:
        found = security.GetFileSecurity(str(path), security.OWNER_SECURITY_INFORMATION)
    except security.error:
        return False
    token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
    user, _ = security.GetTokenInformation(token, security.TokenUser)
    administrators = security.CreateWellKnownSid(security.WinBuiltinAdministratorsSid)
    return found.GetSecurityDescriptorOwner() in (user, administrators)
