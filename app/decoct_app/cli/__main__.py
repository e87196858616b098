from decoct_app.cli.main import main

if __name__ == "__main__":  # the worker's spawned children import this module again
    main(prog_name="decoct")
