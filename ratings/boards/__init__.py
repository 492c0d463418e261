"""Board access control, item display data, visitors' submissions, invitations, moderation and vote quotas."""
