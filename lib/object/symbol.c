/* SPDX-License-Identifier: MIT */
#include "object/symbol.h"

#include "base/text.h"
#include "object/dso.h"
#include "symtab/demangle.h"

#include <string.h>

static bool is_interrupt_entry(const char *name)
{
	static const char *const prefixes[] = {"asm_sysvec_",
					       "asm_exc_",
					       "asm_common_interrupt",
					       "asm_spurious_interrupt",
					       "asm_fred_entrypoint_kernel",
					       "el1h_64_"};
	/* Before Linux 5.8 on x86, and 5.14 on AArch64. */
	static const char *const older[] = {"apic_timer_interrupt",
					    "reschedule_interrupt",
					    "call_function_interrupt",
					    "call_function_single_interrupt",
					    "ret_from_intr",
					    "page_fault",
					    "async_page_fault",
					    "el1_irq",
					    "el1_sync"};

	for (size_t i = 0; i < LENGTH_OF(prefixes); i++) {
		if (starts_with(name, prefixes[i]))
			return !ends_with(name, "_handler");
	}
	for (size_t i = 0; i < LENGTH_OF(older); i++) {
		if (strcmp(name, older[i]) == 0)
			return true;
	}
	return false;
}

static bool symbol_is(const void *item, const void *key)
{
	const pfa_symbol *symbol = item, *wanted = key;

	return symbol->address == wanted->address && symbol->size == wanted->size &&
	       symbol->variant == wanted->variant && symbol->inlined == wanted->inlined &&
	       strcmp(symbol->linkage_name, wanted->linkage_name) == 0;
}

static const char *display_name(pfa_dso *dso, const char *linkage_name, bool as_signature)
{
	if (dso->context->options.flags & PFA_CONTEXT_NO_DEMANGLE)
		return linkage_name;

	char *demangled =
		as_signature ? demangle_signature(dso->context, linkage_name) : demangle(dso->context, linkage_name);

	if (!demangled)
		return linkage_name;

	const char *kept = arena_copy_substring(dso->context, &dso->arena, demangled, strlen(demangled));

	free(demangled);
	return kept;
}

pfa_symbol *symbol_intern_like(pfa_dso *dso, const pfa_symbol *key)
{
	size_t length = strlen(key->linkage_name);
	uint64_t hash =
		hash_pair(hash_pair(key->address, key->size + key->variant), hash_bytes(key->linkage_name, length));
	pfa_symbol *symbol = table_find(&dso->symbols, hash, symbol_is, key);

	if (symbol)
		return symbol;
	symbol = arena_allocate(dso->context, &dso->arena, sizeof *symbol + length + 1);
	if (!symbol)
		return NULL;
	*symbol = *key;
	symbol->dso = dso;
	symbol->id = context_new_id(dso->context);
	symbol->linkage_name = memcpy(symbol + 1, key->linkage_name, length + 1);
	symbol->name = display_name(dso, symbol->linkage_name, dso->context->options.flags & PFA_CONTEXT_SIGNATURES);
	symbol->signature = dso->context->options.flags & PFA_CONTEXT_SIGNATURES ? symbol->name : NULL;
	symbol->interrupt_entry = dso->operations->has_interrupt_entries && is_interrupt_entry(symbol->linkage_name);
	return symbol->name && table_insert(dso->context, &dso->symbols, hash, symbol) ? symbol : NULL;
}

pfa_symbol *symbol_intern(pfa_dso *dso, uint64_t address, uint64_t size, const char *linkage_name)
{
	return symbol_intern_like(dso, &(pfa_symbol){.address = address, .size = size, .linkage_name = linkage_name});
}

pfa_symbol *symbol_intern_inlined(pfa_dso *dso, const char *linkage_name)
{
	return symbol_intern_like(dso, &(pfa_symbol){.linkage_name = linkage_name, .inlined = true});
}

pfa_symbol *pfa_symbol_get(pfa_symbol *symbol)
{
	if (symbol && symbol->refs.count > 0) {
		refcount_take(&symbol->refs);
	} else if (symbol) {
		refcount_init(&symbol->refs, "symbol");
		pfa_dso_get(symbol->dso);
	}
	return symbol;
}

void pfa_symbol_put(pfa_symbol *symbol)
{
	if (symbol && refcount_drop(&symbol->refs))
		pfa_dso_put(symbol->dso);
}

uint64_t pfa_symbol_id(const pfa_symbol *symbol)
{
	return symbol ? symbol->id : 0;
}

const char *pfa_symbol_name(const pfa_symbol *symbol)
{
	return symbol ? symbol->name : NULL;
}

const char *pfa_symbol_signature(const pfa_symbol *symbol)
{
	/* It is worked out at the first call, which does not change the symbol as the caller knows it. */
	if (symbol && !symbol->signature)
		((pfa_symbol *)symbol)->signature = display_name(symbol->dso, symbol->linkage_name, true);
	return symbol && symbol->signature ? symbol->signature : pfa_symbol_name(symbol);
}

const char *pfa_symbol_linkage_name(const pfa_symbol *symbol)
{
	return symbol ? symbol->linkage_name : NULL;
}

uint64_t pfa_symbol_address(const pfa_symbol *symbol)
{
	return symbol ? symbol->address : 0;
}

uint64_t pfa_symbol_size(const pfa_symbol *symbol)
{
	return symbol ? symbol->size : 0;
}

pfa_dso *pfa_symbol_dso(const pfa_symbol *symbol)
{
	return symbol ? symbol->dso : NULL;
}
