"""The process."""

from trueup.tuning import tune_for_command


def start() -> None:
    tune_for_command()
    from trueup.cli.main import main

    main()


if __name__ == "__main__":
    start()
