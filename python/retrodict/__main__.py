from _retrodict_command import main

main()
