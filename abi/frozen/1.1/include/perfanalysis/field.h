/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_FIELD_H
#define PERFANALYSIS_FIELD_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup field Tracepoint fields
 * The named values in the raw data of a tracepoint, kprobe or uprobe. Look a field up once in its event, and then read
 * it from each sample of that event. The recording's own formats and byte order decide. See @ref page_records.
 * @since 1.1
 * @{
 */

/** What a field holds. */
enum pfa_field_kind {
	PFA_FIELD_INTEGER = 0, /**< An integer or a pointer of 1, 2, 4 or 8 bytes. */
	PFA_FIELD_STRING = 1,  /**< An array of `char`, up to its first NUL. */
	PFA_FIELD_ARRAY = 2    /**< Any other array of integers. What has an unknown type is an array of bytes. */
};

/** Flags of a ::pfa_field. */
enum pfa_field_flag {
	PFA_FIELD_SIGNED = 1 << 0,  /**< The integer, or each element, is signed. */
	PFA_FIELD_POINTER = 1 << 1, /**< The integer, or each element, is an address. */
	PFA_FIELD_COMMON = 1 << 2,  /**< Every tracepoint has it, as `common_pid`. Listings usually leave it out. */
	PFA_FIELD_VARIABLE = 1 << 3 /**< Its place or length varies: `__data_loc`, `__rel_loc`, or an open end. */
};

/** A field of an event. It is lent for the life of the session. */
typedef struct pfa_field {
	const char *name;      /**< Such as "prev_comm". */
	const char *type;      /**< Its C type without the length, such as "char" or "__data_loc u32". */
	uint32_t kind;	       /**< A ::pfa_field_kind. */
	uint32_t flags;	       /**< ::pfa_field_flag bits. */
	uint32_t index;	       /**< Its position among the event's fields. */
	uint32_t offset;       /**< Where it lies in `pfa_sample::raw`, as the format says. */
	uint32_t size;	       /**< Its bytes there, as the format says. */
	uint32_t element_size; /**< Bytes of the integer, or of each element: 1, 2, 4 or 8. */
} pfa_field;

/**
 * The number of an event's fields; 0 unless it is a tracepoint whose format was recorded. A pipe's events have their
 * fields by the first sample.
 */
PFA_API size_t pfa_event_field_count(const pfa_event *event);

/** Lends a field, in the order of the format. NULL past the last. */
PFA_API const pfa_field *pfa_event_field(const pfa_event *event, size_t index);

/** Lends the field of that name. NULL if the event has none. */
PFA_API const pfa_field *pfa_event_find_field(const pfa_event *event, const char *name);

/**
 * Lends the `print fmt` of the event's format for the life of the session, or NULL. It is C source from the input,
 * which the library does not evaluate.
 */
PFA_API const char *pfa_event_print_format(const pfa_event *event);

/**
 * Reads a ::PFA_FIELD_INTEGER. A signed one is extended to 64 bits, so cast it to `int64_t`. On failure `value` is 0.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT if the field is of another kind or of another tracepoint, or
 * ::PFA_ERROR_FORMAT if it lies outside this sample's raw data. That concerns no other field and no other sample.
 */
PFA_API pfa_status pfa_sample_field_integer(const pfa_sample *sample, const pfa_field *field, uint64_t *value,
					    pfa_error *error);

/**
 * Reads an element of a ::PFA_FIELD_ARRAY, in the same way.
 * @return ::PFA_END past the last, or as pfa_sample_field_integer().
 */
PFA_API pfa_status pfa_sample_field_element(const pfa_sample *sample, const pfa_field *field, size_t index,
					    uint64_t *value, pfa_error *error);

/**
 * Lends the bytes of a field of any kind until the next pull, without copying them. They are unaligned and in the
 * recording's byte order. A string ends before its NUL, and need not have one.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_FORMAT, as pfa_sample_field_integer().
 */
PFA_API pfa_status pfa_sample_field_bytes(const pfa_sample *sample, const pfa_field *field, const uint8_t **bytes,
					  size_t *size, pfa_error *error);

/**
 * Lends a field of any kind as text, until the next call or pull, or until a filter, a histogram or a timeline gets the
 * sample: a string as it is, an integer in decimal, a pointer as `0x1f`, and an array as `[1,2,3]`.
 * Pass it through pfa_text_escape() before showing it. On failure `text` is NULL.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_FORMAT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_sample_field_text(const pfa_sample *sample, const pfa_field *field, const char **text,
					 pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
