/* SPDX-License-Identifier: MIT */
#include "export/output.h"

#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size == 0 || !array_reserve(buffer->context, buffer, buffer->count + size))
		return;
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number)
{
	char digits[sizeof "18446744073709551615"], *const end = digits + sizeof digits, *first = end;

	do
		*--first = (char)('0' + number % 10);
	while ((number /= 10) > 0);
	buffer_add(buffer, first, (size_t)(end - first));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	buffer_add_text(buffer, text);
}

void buffer_add_name(struct buffer *buffer, const char *name, uint32_t escape_flags)
{
	size_t room = 4 * strlen(name) + 1;

	if (array_reserve(buffer->context, buffer, buffer->count + room))
		buffer->count += pfa_text_escape(name, escape_flags, (char *)buffer->items + buffer->count, room);
}

void buffer_add_json_string(struct buffer *buffer, const char *name)
{
	const size_t start = buffer->count;

	buffer_add_name(buffer, name, 0);
	buffer_quote_for_json(buffer, start);
}

/* Escaped text is UTF-8 without control characters, so only two characters are special to JSON. */
void buffer_quote_for_json(struct buffer *buffer, size_t start)
{
	size_t end = buffer->count + 2;

	for (size_t i = start; i < buffer->count; i++)
		end += buffer->items[i] == '"' || buffer->items[i] == '\\';
	if (!array_reserve(buffer->context, buffer, end))
		return;

	uint8_t *to = buffer->items + end;

	*--to = '"';
	for (size_t i = buffer->count; i-- > start;) {
		const uint8_t byte = buffer->items[i];

		*--to = byte;
		if (byte == '"' || byte == '\\')
			*--to = '\\';
	}
	*--to = '"';
	buffer->count = end;
}

bool output_flush(struct output *output)
{
	struct buffer *buffer = &output->buffer;

	if (output->failure.code != PFA_OK || buffer->context->exhausted)
		return false;

	pfa_error said = LOCAL_ERROR;
	pfa_status status =
		buffer->count > 0 ? output->writer(output->user, buffer->items, buffer->count, &said) : PFA_OK;

	buffer->count = 0;
	if (status != PFA_OK)
		error_write(&output->failure, status < 0 ? status : PFA_ERROR_IO, said.system_error, "%.*s",
			    (int)sizeof said.message, said.message[0] ? said.message : "the export's writer failed");
	return status == PFA_OK;
}

pfa_status output_finish(struct output *output, pfa_error *error)
{
	output_flush(output);
	free(output->buffer.items);
	return output->failure.code != PFA_OK ? error_forward(error, &output->failure)
					      : context_status(output->buffer.context, error);
}

/* 0, or the errno. */
static int write_waiting(int descriptor, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(descriptor, bytes + done, size - done);

		if (wrote >= 0)
			done += (size_t)wrote;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

/* SIGPIPE would end the host. It is blocked for this thread, and taken back if the write raised it. */
pfa_status write_to_descriptor(void *user, const uint8_t *bytes, size_t size, pfa_error *error)
{
	sigset_t pipe_signal, before, pending;

	sigemptyset(&pipe_signal);
	sigaddset(&pipe_signal, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
	sigpending(&pending);

	int failure = write_waiting(*(const int *)user, bytes, size);

	if (failure == EPIPE && !sigismember(&pending, SIGPIPE))
		(void)RETRY_INTERRUPTED(sigtimedwait(&pipe_signal, NULL, &(struct timespec){0}));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure != 0 ? fail_system(error, failure, "cannot write the export") : PFA_OK;
}
