#include "worker/symbols/plt_machines.h"

#include <elf.h>

static bool skip(struct cursor *code, const char *opcode, size_t size, size_t operand)
{
	if (code->left < size + operand || memcmp(code->data, opcode, size) != 0)
		return false;
	cursor_bytes(code, size + operand);
	return true;
}

static size_t decode_x86_64(UNUSED uint64_t got, struct span bytes, uint64_t address,
			    uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	skip(&code, "\xf3\x0f\x1e\xfa", 4, 0); /* endbr64 */
	skip(&code, "\x41\xbb", 2, 4);	       /* mold: mov $index,%r11d */
	skip(&code, "\xf2", 1, 0);	       /* bnd */
	if (!skip(&code, "\xff\x25", 2, 4))    /* jmp *slot(%rip) */
		return 0;
	*slot = address + (bytes.size - code.left) + (int32_t)bytes_get(code.data - 4, 4, false);
	return bytes.size - code.left;
}

static size_t decode_i386(uint64_t got, struct span bytes, UNUSED uint64_t address, uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	skip(&code, "\xf3\x0f\x1e\xfb", 4, 0);	       /* endbr32 */
	skip(&code, "\xb9", 1, 4);		       /* mold: mov $offset,%ecx */
	bool relative = skip(&code, "\xff\xa3", 2, 4); /* jmp *slot(%ebx) */

	if (!relative && !skip(&code, "\xff\x25", 2, 4))
		return 0;
	*slot = (uint32_t)((relative ? got : 0) + bytes_get(code.data - 4, 4, false));
	return bytes.size - code.left;
}

static size_t decode_aarch64(UNUSED uint64_t got, struct span bytes, uint64_t address,
			     uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	address += skip(&code, "\x5f\x24\x03\xd5", 4, 0) ? 4 : 0; /* bti c */
	uint32_t adrp = cursor_number(&code, 4), ldr = cursor_number(&code, 4);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0; /* not "adrp x16, page; ldr x17, [x16, offset]" */
	int64_t pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	*slot = (address & ~(uint64_t)0xfff) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
	if (code.left >= 4 && (bytes_get(code.data, 4, false) & 0xffc003ff) == 0x91000210)
		cursor_bytes(&code, 4);		    /* add x16, x16, offset */
	skip(&code, "\x9f\x21\x03\xd5", 4, 0);	    /* autia1716 */
	if (!skip(&code, "\x20\x02\x1f\xd6", 4, 0)) /* br x17 */
		return 0;
	return bytes.size - code.left;
}

static size_t decode_riscv(UNUSED uint64_t got, struct span bytes, uint64_t address, uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);
	uint32_t auipc = cursor_number(&code, 4), load = cursor_number(&code, 4);

	if ((auipc & 0xfff) != 0xe17 || (load & 0xfefff) != 0xe2e03)
		return 0; /* not "auipc t3, high; l[wd] t3, low(t3)" */
	*slot = address + (int32_t)(auipc & 0xfffff000) + ((int32_t)load >> 20);
	return MIN(bytes.size, 12);
}

/* "add ip, pc, #n", up to two "add ip, ip, #n", and "ldr pc, [ip, #n]!" */
static size_t decode_arm(UNUSED uint64_t got, struct span bytes, uint64_t address, uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);
	uint32_t word = cursor_number(&code, 4), target = address + 8;

	for (unsigned i = 0; i < 3 && word >> 12 == (i ? 0xe28cc : 0xe28fc); i++) {
		uint64_t twice = (word & 0xff) * 0x100000001u; /* so that a shift rotates */

		target += twice >> (word >> 7 & 0x1e);
		word = cursor_number(&code, 4);
		if (word >> 12 == 0xe5bcf) {
			*slot = target + (word & 0xfff);
			return bytes.size - code.left;
		}
	}
	return 0;
}

static size_t decode_s390x(UNUSED uint64_t got, struct span bytes, uint64_t address, uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, true);

	if (!skip(&code, "\xc0\x10", 2, 4) || /* larl %r1,slot; lg %r1,0(%r1); br %r1 */
	    !skip(&code, "\xe3\x10\x10\x00\x00\x04\x07\xf1", 8, 0))
		return 0;
	*slot = address + 2 * (int64_t)(int32_t)bytes_get(bytes.data + 2, 4, true);
	return bytes.size - code.left;
}

static const struct plt_machine machines[] = {
	{EM_X86_64, decode_x86_64, 8, 16, R_X86_64_IRELATIVE},
	{EM_386, decode_i386, 8, 16, R_386_IRELATIVE},
	{EM_AARCH64, decode_aarch64, 4, 0, R_AARCH64_IRELATIVE},
	{EM_ARM, decode_arm, 4, 0, R_ARM_IRELATIVE},
	{EM_S390, decode_s390x, 16, 32, R_390_IRELATIVE},
	{EM_RISCV, decode_riscv, 16, 16, R_RISCV_IRELATIVE},
};

const struct plt_machine *plt_machine_of(uint64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].number == number)
			return &machines[i];
	return NULL;
}
