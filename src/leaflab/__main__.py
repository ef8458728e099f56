from leaflab.cli import main

main()
