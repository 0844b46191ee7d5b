"""From the tables to what people read: sentences, figures and the passage view."""
