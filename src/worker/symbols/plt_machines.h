/* The code of a PLT stub on each machine. */
#pragma once

#include "format/bytes.h"
#include "util/text.h"

struct plt_machine {
	unsigned number;
	/*
	 * Gives the GOT slot that the stub jumps through. Returns the length of its instructions up
	 * to and with the jump, or 0 if there is no stub here. `got` is what %ebx holds on i386.
	 */
	size_t (*decode)(uint64_t got, struct span code, uint64_t address, uint64_t *slot);
	unsigned step;	  /* stubs start at multiples of this */
	unsigned longest; /* with the code for lazy binding that may follow the jump */
	unsigned irelative;
};

/* By its EM_ number; NULL if its stubs are not known. */
const struct plt_machine *plt_machine_of(uint64_t number);
