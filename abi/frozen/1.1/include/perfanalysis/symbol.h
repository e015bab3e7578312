/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_SYMBOL_H
#define PERFANALYSIS_SYMBOL_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup symbol Symbols
 * A named range of an object. A symbol never changes, and holding one holds its object.
 * @{
 */

/** Takes a reference and returns `symbol`. */
PFA_API pfa_symbol *pfa_symbol_get(pfa_symbol *symbol);

/** Drops a reference. */
PFA_API void pfa_symbol_put(pfa_symbol *symbol);

/** Its id, which is never reused. */
PFA_API uint64_t pfa_symbol_id(const pfa_symbol *symbol);

/** Lends its name, demangled, for the life of the symbol. */
PFA_API const char *pfa_symbol_name(const pfa_symbol *symbol);

/**
 * Lends its name with the parameters that tell C++ overloads apart, such as `work(int)`, for the life of the symbol.
 * For other languages, and where the parameters cannot be demangled, it is the same as pfa_symbol_name().
 * @since 1.1
 */
PFA_API const char *pfa_symbol_signature(const pfa_symbol *symbol);

/** Lends its name as the file has it, for the life of the symbol. */
PFA_API const char *pfa_symbol_linkage_name(const pfa_symbol *symbol);

/** Its first ELF address. 0 for an inlined function, which has no single range. */
PFA_API uint64_t pfa_symbol_address(const pfa_symbol *symbol);

/** Its length in bytes. 0 for an inlined function. */
PFA_API uint64_t pfa_symbol_size(const pfa_symbol *symbol);

/** Lends its object for the life of the symbol. */
PFA_API pfa_dso *pfa_symbol_dso(const pfa_symbol *symbol);

/** @} */

PFA_END_DECLARATIONS

#endif
