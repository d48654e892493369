/* A DSO's symbol table, as a worker makes it. */
#pragma once

#include "store/job.h"
#include "views/view.h"

/* Fills in a JOB_SYMBOLS. It borrows from the DSO. -ENOENT if that has no symbols. */
int dso_table_job(struct dso *dso, enum symbols_form form, struct job *job);
/* In memory, and never a promise. */
int dso_table(struct dso *dso, enum symbols_form form, struct blob **out);
/* A part's bytes as ELF: the file itself, or for kallsyms one that is generated. */
int dso_part_as_elf(struct dso *dso, enum wanted wanted, struct blob **out);
