# The release of LLVM is pinned, so that every machine builds the committed bytes.
# Linking is a step of its own, because clang would run wasm-opt wherever that is installed.
../shell.wasm: relay.c schemas.h
	clang-14 --target=wasm32 -std=c11 -O2 -ffreestanding -Wall -Wextra -Wpedantic -Wno-overlength-strings -Werror -c -o relay.o relay.c
	wasm-ld-14 --no-entry --strip-all --stack-first -z stack-size=4096 -o $@ relay.o
	chmod a-x $@
	rm relay.o
