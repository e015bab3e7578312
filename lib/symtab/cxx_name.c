/* SPDX-License-Identifier: MIT */
/*
 * libiberty's one-step demangler keeps 72 bytes for each character on the stack, and recurses up to a thousand levels
 * deep on top of that. So the name is parsed onto the heap instead, and the tree is measured before it is printed.
 */
#include "symtab/cxx_name.h"

#include "config.h"

#if PFA_HAVE_DEMANGLE

#include "base/context.h"
#include "base/text.h"

#define HAVE_DECL_BASENAME 1
#include <errno.h>
#include <libiberty/demangle.h>
#include <string.h>

/* All in bytes of stack. The costs are libiberty's frames on x86-64 and AArch64, as gcc 12 to 16 lay them out. */
enum {
	STACK_BUDGET = 44 * 1024,
	COST_OF_TAG = 96,	      /* Parsing a letter that can open a type, a name or a list. */
	COST_OF_FUNCTION_TAG = 240,   /* Parsing F or Z, which open a function type and a name within a function. */
	COST_OF_OPERATOR_LETTER = 48, /* Parsing one of the two letters that can open an expression. */
	COST_OF_LEVEL = 336,	      /* Printing one level of the tree. */
	COST_OF_SCOPE = 16,	      /* What the printer sets aside for each pair of a scope and a template. */
};

enum { LONGEST_INPUT = 1024, LONGEST_INITIALISER = 64, TALLEST_TREE = STACK_BUDGET / COST_OF_LEVEL };

struct measurement {
	const struct demangle_component *nodes; /* libiberty allocates two for each character. */
	size_t node_count;
	struct node_size {
		uint8_t visits, height;
	} * sizes;
	size_t templates, scopes;
};

/* Where parameters are not read, a name loses nothing if only they are cut off. Returns the length that is left. */
static size_t cut_for_parser(char *name)
{
	size_t length = 0;

	for (size_t cost = 0; name[length] && length < LONGEST_INPUT && cost < STACK_BUDGET; length++) {
		const char letter = name[length];

		if (letter >= 'a' && letter <= 'z')
			cost += COST_OF_OPERATOR_LETTER;
		else if (letter == 'F' || letter == 'Z')
			cost += COST_OF_FUNCTION_TAG;
		else if (letter >= 'A' && letter <= 'Z' && letter != 'E' && letter != 'S')
			cost += COST_OF_TAG;
	}
	name[length] = '\0';
	return length;
}

/* NULL unless `pointer` is to a node, as it may not be in a kind of leaf that a later libiberty adds. */
static const struct demangle_component *as_node(const struct measurement *tree,
						const struct demangle_component *pointer)
{
	const size_t index = ((uintptr_t)pointer - (uintptr_t)tree->nodes) / sizeof *pointer;

	return index < tree->node_count && pointer == &tree->nodes[index] ? pointer : NULL;
}

static void find_children(const struct demangle_component *node, const struct demangle_component *children[2])
{
	children[0] = children[1] = NULL;
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		break;
	case DEMANGLE_COMPONENT_CTOR:
		children[0] = node->u.s_ctor.name;
		break;
	case DEMANGLE_COMPONENT_DTOR:
		children[0] = node->u.s_dtor.name;
		break;
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		children[0] = node->u.s_extended_operator.name;
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		children[0] = node->u.s_unary_num.sub;
		break;
	default:
		children[0] = node->u.s_binary.left;
		children[1] = node->u.s_binary.right;
	}
}

/* A declarator is printed from within the type that it declares, and template arguments where they are used. */
static bool prints_one_child_within_the_other(const struct demangle_component *node)
{
	return node->type == DEMANGLE_COMPONENT_TYPED_NAME || node->type == DEMANGLE_COMPONENT_FUNCTION_TYPE ||
	       node->type == DEMANGLE_COMPONENT_ARRAY_TYPE || node->type == DEMANGLE_COMPONENT_PTRMEM_TYPE ||
	       node->type == DEMANGLE_COMPONENT_VECTOR_TYPE || node->type == DEMANGLE_COMPONENT_VENDOR_TYPE_QUAL;
}

static bool opens_scope(const struct demangle_component *node)
{
	return (node->type == DEMANGLE_COMPONENT_REFERENCE || node->type == DEMANGLE_COMPONENT_RVALUE_REFERENCE) &&
	       node->u.s_binary.left->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM;
}

/* How many levels printing a node takes, or TALLEST_TREE if that is too many. It recurses no deeper than that. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static unsigned height_of(struct measurement *tree, const struct demangle_component *node, unsigned depth)
{
	const struct demangle_component *children[2];

	if (!node)
		return 0;
	if (depth == TALLEST_TREE)
		return TALLEST_TREE;

	struct node_size *size = &tree->sizes[node - tree->nodes];

	/* Substitutions share nodes. The printer counts each at most twice. */
	if (size->visits == 2)
		return size->height;
	size->visits++;
	tree->templates += node->type == DEMANGLE_COMPONENT_TEMPLATE;
	tree->scopes += opens_scope(node);
	find_children(node, children);

	const unsigned left = height_of(tree, as_node(tree, children[0]), depth + 1);
	const unsigned right = height_of(tree, as_node(tree, children[1]), depth + 1);
	const unsigned height = 1 + (prints_one_child_within_the_other(node) ? left + right : MAX(left, right));

	size->height = (uint8_t)MIN(height, TALLEST_TREE);
	return size->height;
}

static bool is_printable(pfa_context *context, const struct demangle_component *root, const void *memory, size_t length)
{
	struct measurement tree = {.nodes = memory, .node_count = 2 * length};

	tree.sizes = allocate_array(context, tree.node_count, sizeof *tree.sizes);

	const size_t height = tree.sizes && as_node(&tree, root) ? height_of(&tree, root, 0) : TALLEST_TREE;

	free(tree.sizes);
	return height < TALLEST_TREE &&
	       height * COST_OF_LEVEL + tree.scopes * (tree.templates + 1) * COST_OF_SCOPE <= STACK_BUDGET;
}

/*
 * cplus_demangle_v3_components() leaves one field of its state on the stack unset: whether to read "sr" expressions
 * in the current syntax (not 0) or in that of old compilers. This puts the wanted value where that field will be.
 */
__attribute__((no_sanitize_address)) static NEVER_INLINE void preset_stack(uint32_t value)
{
	volatile uint32_t words[128];

	for (size_t i = 0; i < LENGTH_OF(words); i++)
		words[i] = value;
}

static struct demangle_component *parse(pfa_context *context, const char *name, int options, bool old_syntax,
					void **memory)
{
	errno = 0;
	preset_stack(!old_syntax);

	struct demangle_component *root = cplus_demangle_v3_components(name, options, memory);

	if (!root && errno == ENOMEM && context)
		context->exhausted = true;
	return root;
}

bool cxx_name_demangle(pfa_context *context, char *name, bool with_parameters,
		       void (*print)(const char *piece, size_t length, void *user), void *user, void **memory)
{
	/* Only the one-step demangler knows these names of static initialisers. */
	if (starts_with(name, "_GLOBAL_"))
		return strlen(name) <= LONGEST_INITIALISER &&
		       cplus_demangle_v3_callback(name, DMGL_NO_OPTS, print, user);

	const int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
	const size_t whole_length = strlen(name), length = cut_for_parser(name);

	if (with_parameters && length < whole_length)
		return false;

	struct demangle_component *root = parse(context, name, options, false, memory);

	if (!root && strstr(name, "sr"))
		root = parse(context, name, options, true, memory);
	return root && is_printable(context, root, *memory, length) &&
	       cplus_demangle_print_callback(options, root, print, user);
}

#endif
