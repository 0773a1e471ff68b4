"""Take back "Always allow". %agentnotify lists the grants."""

import argparse

from .context import CommandError, Context


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grants", nargs="*", metavar="GRANT", help="its number, or a tool's name")
    parser.add_argument("--all", action="store_true", help="every grant")


def run(args: argparse.Namespace, context: Context) -> bool:
    assert context.session is not None
    grants, named = context.session.grants, set(args.grants)
    known = {name for grant in grants.all() for name in (str(grant.number), grant.tool)}
    if named - known or not (named or args.all):
        listed = "; ".join(f"{grant.number}: {grant}" for grant in grants.all())
        wanted = f"Name one of these, or give --all. {listed}"
        raise CommandError(wanted if listed else "Nothing is always allowed.")
    for grant in grants.revoke(lambda g: args.all or bool(named & {str(g.number), g.tool})):
        context.line(f"Revoked: {grant}")
    return True
