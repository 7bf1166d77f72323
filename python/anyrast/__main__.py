"""`python -m anyrast`."""

from anyrast.cli import main

if __name__ == "__main__":
    main()
