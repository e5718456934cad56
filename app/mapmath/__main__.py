from mapmath.cli.app import main

main()
