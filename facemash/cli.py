"""The `facemash` command."""

import gc
import os
import sys
lazy from importlib.metadata import version

lazy import django
lazy from django.conf import settings
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import execute_from_command_line, get_commands

lazy from facemash.database import upgrade
lazy from facemash.database.outages import is_outage

# Listed here so that help needs neither the settings nor the commands' imports.
COMMANDS = {
    "serve": "run the site; give it a folder of pictures, or --demo",
    "worker": "run background jobs alone; serve runs them by itself",
    "create_board": "create a board",
    "import_items": "add items from a folder, a zip, a table or a list",
    "import_outputs": "add models, prompts and outputs to an arena",
    "import_matches": "add results or votes from a table",
    "undo_import": "take back an import",
    "learn": "read a learning board's pictures or texts now, and wait",
    "leaderboard": "print a board's standings",
    "export_items": "write out a board's items",
    "export_matches": "write out a board's matches",
    "export_battles": "print an arena's votes in Chatbot Arena's columns",
    "export_preferences": "print an arena's votes as prompt, chosen and rejected",
    "export_voters": "write out how each voter voted, with any flag and their camp",
    "export_winners": "copy the best items' original files to a new folder",
    "export_notes": "write out the notes that voters left",
    "erase_voter": "erase a person, with their votes and notes",
    "repair_media": "convert stored recordings again where they need it",
    "verify": "check every rating against the match log",
    "backup": "save the database, pictures and key in one file",
    "restore": "bring back a backup, on SQLite or PostgreSQL",
    "createsuperuser": "add an admin",
    "changepassword": "set an account's password",
}
# These commands need no database, or must see it unmigrated.
_COMMANDS_WITHOUT_UPGRADE = {
    "check",
    "compilemessages",
    "makemessages",
    "makemigrations",
    "restore",
    "showmigrations",
}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_format_help())
    elif arguments in (["version"], ["--version"]):
        print(version("facemash"))
    else:
        try:
            _run_command(arguments)
            sys.stdout.flush()
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:  # piped into `head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)


def _format_help() -> str:
    commands = "\n".join(f"  {name:20}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: facemash COMMAND [options]\n\n"
        "Rank anything by showing two items and asking which is better.\n\n"
        f"{commands}\n\n"
        "`facemash COMMAND --help` gives a command's options.\n"
        "Django's own commands work too: `facemash help --commands` lists them.\n"
        "Settings are FACEMASH_* environment variables, such as FACEMASH_DATA for the data directory."
    )


def _run_command(arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "facemash.settings"
    # Startup allocates many objects and little garbage, so frequent collection would only slow it.
    default_threshold = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        django.setup()
        gc.freeze()
        needs_database = arguments[0] in get_commands().keys() - _COMMANDS_WITHOUT_UPGRADE
        if needs_database and not {"-h", "--help"} & set(arguments):
            upgrade.prepare_database()
        gc.set_threshold(*default_threshold)
        execute_from_command_line(["facemash", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except Exception as error:
        if getattr(error.__cause__, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            sys.exit(f"The database in {settings.DATA_DIR} is damaged. Use `facemash restore FILE --force`.")
        if "--traceback" in arguments or not is_outage(error):
            raise
        possible_causes = [f"the free space in {settings.DATA_DIR}"]
        possible_causes += [
            name for name in ("FACEMASH_DATABASE_URL", "FACEMASH_S3_BUCKET") if os.environ.get(name)
        ]
        sys.exit(f"Stopped: {str(error).splitlines()[0]}\nCheck {', '.join(reversed(possible_causes))}.")
